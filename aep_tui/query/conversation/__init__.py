"""A session as it reads: `reading.Conversation`, made of `entry.Entry`."""
