"""What every other folder needs: errors, warnings, labels, limits, paths, progress, threads and tracing."""
