"""Getting and rendering charts with the real helm, hook order and release records. Serves Chart and Release."""
