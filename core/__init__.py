"""What every layer needs: errors, atomic files, user folders, and reading text and tables."""
