"""The post store on OpenSearch, which any number of indexers and pages may share."""
