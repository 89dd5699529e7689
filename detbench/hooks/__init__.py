"""What plugins provide and are handed, and how they are found."""
