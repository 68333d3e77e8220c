"""From the bytes of corpus files to typed scenarios. Internal."""
