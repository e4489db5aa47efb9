"""Who is told of an alert, and the email, chat message or webhook that tells them."""
