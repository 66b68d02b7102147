organisation: Example Shop
contact: ops@example.com
