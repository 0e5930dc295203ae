"""Files wherever they lie, on disk or in an archive: listing them, finding them and reading their text."""
