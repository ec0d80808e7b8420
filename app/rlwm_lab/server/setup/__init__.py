"""Making a Debian or Ubuntu server into a running HTTPS service: `rlwm setup`."""
