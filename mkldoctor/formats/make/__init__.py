"""GNU make's language, evaluated without running anything."""
