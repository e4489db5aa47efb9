"""What keeps a hurried hand, a reload or an old page from doing harm."""
