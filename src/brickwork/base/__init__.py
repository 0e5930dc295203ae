"""What every other folder needs: errors, labels, limits, paths, progress, threads and tracing."""
