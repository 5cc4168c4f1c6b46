"""Plumbing that every layer uses: files, pictures, settings, threads and progress."""
