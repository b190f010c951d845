"""How a build tree was configured: one module for each tool."""
