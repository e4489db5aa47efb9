"""What the methods concluded, and on what evidence."""
