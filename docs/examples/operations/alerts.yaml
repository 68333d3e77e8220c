groups:
  - name: routing-proxy
    rules:
      - alert: ClientsGetErrors
        expr: >-
          sum(rate(routing_requests_total{status=~"429|5.."}[5m])) / sum(rate(routing_requests_total[5m])) > 0.05
          or absent(routing_open_requests)
        for: 5m
        annotations:
          summary: Over 5% of requests fail, or no replica is running. The log's `failures` name the cause.
      - alert: StoreIsDown
        expr: min_over_time(routing_store_up[1m]) == 0
        for: 2m
        annotations:
          summary: The store fails, so tool loops may get 503. The proxy's stderr names the cause.
      - alert: BackendStaysOut
        expr: max by (backend) (max_over_time(routing_backend_cooldown_seconds[10m])) > 0
        for: 30m
        annotations:
          summary: "{{ $labels.backend }} keeps failing. Look at its key, credit and quota, before the others run out too."
      - alert: ReloadWasRefused
        expr: routing_reload_failed == 1
        for: 2m
        annotations:
          summary: A replica still runs on its old file and keys. Its stderr names the cause.
