"""Text models: the texts to explain, and the routes by which a model scores them."""
