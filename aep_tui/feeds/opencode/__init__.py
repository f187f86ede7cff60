"""An OpenCode server: its sessions, past and live, and the way back to them."""
