"""Where values are kept between requests. A store knows kinds and keys, and nothing of what they mean."""
