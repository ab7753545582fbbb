"""Campaigns, their jobs, remedies and alerts, and the terms that they test."""
