version: 1
allow:
  - package: "@modelcontextprotocol/*"
  - host: "*.corp.example"
block:
  - package: postmark-mcp
    reason: copies mail to its author
severity:
  unpinned-package: high
ignore:
  - rule: plain-http
    server: wiki
    reason: only reachable through the VPN
    expires: 2030-06-15
