"""What plugins implement, and the archive through which surveys download."""
