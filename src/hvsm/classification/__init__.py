"""Labels for texts: the vote, the ridge vote, the SVM, their blend, and the decision."""
