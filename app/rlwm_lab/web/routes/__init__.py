"""A module for each page or group of pages. `server.app` lists them."""
