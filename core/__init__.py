"""What every folder shares: errors and messages, files, the cache, threads, boxes, masks and limits."""
