"""What any program needs: arrays, threads, files, caches, kernel decorators and progress."""
