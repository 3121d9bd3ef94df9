"""The middleware around every agent: approvals, outcomes and limits."""
