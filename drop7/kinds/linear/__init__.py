"""Linear models, and eight algorithms that train them."""
