"""Finding what is wrong in a model's history, and matching it to the incidents on record."""
