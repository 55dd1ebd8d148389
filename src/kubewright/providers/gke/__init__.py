"""GKE clusters and node pools, through Google's own client."""
