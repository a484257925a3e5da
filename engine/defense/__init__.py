"""Memory Defense: detectors, policy, scan and purge."""
