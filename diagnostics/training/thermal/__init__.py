"""Training and evaluation of PT-TNNet."""
