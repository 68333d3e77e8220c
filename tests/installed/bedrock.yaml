schema_version: routing-harness-proxy.v1
port: 18400
backends:
  aws: {url: "http://127.0.0.1:18401", platform: bedrock, aws_region: eu-west-1}
