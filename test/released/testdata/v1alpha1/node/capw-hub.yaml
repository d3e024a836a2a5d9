apiServer: https://127.0.0.1:17708
certificateFolder: C:\var\lib\kubelet\pki
clusterCAFile: C:\etc\kubernetes\pki\ca.crt
listen: 127.0.0.1:17721
nodeName: 'edge-p-7sdvf7ut'
probe:
  interval: 10s
  timeout: 30s
site: shop-12
stateFolder: C:\ProgramData\capw\hub
tunnel:
  caFile: C:\ProgramData\capw\tunnel-ca.crt
  server: 127.0.0.1:37459
version: 1
