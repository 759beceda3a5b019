"""Labels for texts: the vote, the ridge vote, the SVM, and the decision that follows them."""
