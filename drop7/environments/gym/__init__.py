"""Any environment of Gymnasium's, behind the interface that the runner sees."""
