aws-8hblw-bdb9l:
  capw-rdp-f9e36fa103d6413f:
    capw-cluster: default/prod
    capw-owner: eee97dca-03ca-4f7b-ae54-a7844d3350de
    team: payments
  eni:
    Name: aws-8hblw-bdb9l
    capw-cluster: default/prod
    capw-id: 7cbb9578-7b45-493d-a91e-41d46af7e47f
    capw-machine: aws-8hblw-bdb9l
    capw-owner: eee97dca-03ca-4f7b-ae54-a7844d3350de
    team: payments
  i:
    Name: aws-8hblw-bdb9l
    capw-cluster: default/prod
    capw-id: 7cbb9578-7b45-493d-a91e-41d46af7e47f
    capw-machine: aws-8hblw-bdb9l
    capw-owner: eee97dca-03ca-4f7b-ae54-a7844d3350de
    team: payments
  vol:
    Name: aws-8hblw-bdb9l
    capw-cluster: default/prod
    capw-id: 7cbb9578-7b45-493d-a91e-41d46af7e47f
    capw-machine: aws-8hblw-bdb9l
    capw-owner: eee97dca-03ca-4f7b-ae54-a7844d3350de
    team: payments
azure-7l92h-qf6vp:
  azure-6mnbdg56:
    capw-cluster: default/prod
    capw-id: 90836d05-e20c-4a42-b5c4-ae5b0c0c1e2e
    capw-machine: azure-7l92h-qf6vp
    capw-owner: eee97dca-03ca-4f7b-ae54-a7844d3350de
    team: payments
  azure-6mnbdg56-90836d05-data0: null
  azure-6mnbdg56-90836d05-ip:
    capw-cluster: default/prod
    capw-id: 90836d05-e20c-4a42-b5c4-ae5b0c0c1e2e
    capw-machine: azure-7l92h-qf6vp
    capw-owner: eee97dca-03ca-4f7b-ae54-a7844d3350de
    team: payments
  azure-6mnbdg56-90836d05-nic:
    capw-cluster: default/prod
    capw-id: 90836d05-e20c-4a42-b5c4-ae5b0c0c1e2e
    capw-machine: azure-7l92h-qf6vp
    capw-owner: eee97dca-03ca-4f7b-ae54-a7844d3350de
    team: payments
  azure-6mnbdg56-90836d05-nsg:
    capw-cluster: default/prod
    capw-id: 90836d05-e20c-4a42-b5c4-ae5b0c0c1e2e
    capw-machine: azure-7l92h-qf6vp
    capw-owner: eee97dca-03ca-4f7b-ae54-a7844d3350de
    team: payments
  azure-6mnbdg56-90836d05-os: null
edge-pqsf6-xnlwn:
  edge-pqsf6-xnlwn-0cdc4bfa:
    capw.cluster: default/prod
    capw.id: 0cdc4bfa-2c81-4f60-b2c8-1ce9ad6758f2
    capw.machine: edge-pqsf6-xnlwn
    capw.owner: eee97dca-03ca-4f7b-ae54-a7844d3350de
    instanceUuid: 0cdc4bfa-2c81-4f60-b2c8-1ce9ad6758f2
single-windows-worker-2p57:
  single-windows-worker-2p57-3be33609:
    capw.cluster: single.cca42ccad1d3-vsphere/single
    capw.id: 3be33609-ca13-4ef4-92a2-a2f496cdda58
    capw.machine: single-windows-worker-2p57
    instanceUuid: 3be33609-ca13-4ef4-92a2-a2f496cdda58
single-windows-worker-us-east-1b-m4j9:
  eni:
    Name: single-windows-worker-us-east-1b-m4j9
    capw-cluster: single.cca42ccad1d3-aws/single
    capw-id: 41466e58-3220-48a7-bec1-496427b7ffb0
    capw-machine: single-windows-worker-us-east-1b-m4j9
    kubernetes.io/cluster/single: owned
  i:
    Name: single-windows-worker-us-east-1b-m4j9
    capw-cluster: single.cca42ccad1d3-aws/single
    capw-id: 41466e58-3220-48a7-bec1-496427b7ffb0
    capw-machine: single-windows-worker-us-east-1b-m4j9
    kubernetes.io/cluster/single: owned
  single-windows-worker-sg-3a93af23:
    Name: single-windows-worker-sg-3a93af23
    capw-cluster: single.cca42ccad1d3-aws/single
  vol:
    Name: single-windows-worker-us-east-1b-m4j9
    capw-cluster: single.cca42ccad1d3-aws/single
    capw-id: 41466e58-3220-48a7-bec1-496427b7ffb0
    capw-machine: single-windows-worker-us-east-1b-m4j9
    kubernetes.io/cluster/single: owned
vsphere-lj4bn-tzcxb:
  vsphere-lj4bn-tzcxb-7692b18a:
    capw.cluster: default/prod
    capw.id: 7692b18a-746b-4d93-a705-7a2390219c0e
    capw.machine: vsphere-lj4bn-tzcxb
    capw.owner: eee97dca-03ca-4f7b-ae54-a7844d3350de
    instanceUuid: 7692b18a-746b-4d93-a705-7a2390219c0e
winworker-5l5dx:
  capw-70ec62d0-7e1f-44ed-9e86-61e0a459650e:
    description: single.cca42ccad1d3-azure/single
  winworker-5l5dx:
    capw-cluster: single.cca42ccad1d3-azure/single
    capw-id: 70ec62d0-7e1f-44ed-9e86-61e0a459650e
    capw-machine: winworker-5l5dx
  winworker-5l5dx-70ec62d0-ip:
    capw-cluster: single.cca42ccad1d3-azure/single
    capw-id: 70ec62d0-7e1f-44ed-9e86-61e0a459650e
    capw-machine: winworker-5l5dx
  winworker-5l5dx-70ec62d0-nic:
    capw-cluster: single.cca42ccad1d3-azure/single
    capw-id: 70ec62d0-7e1f-44ed-9e86-61e0a459650e
    capw-machine: winworker-5l5dx
  winworker-5l5dx-70ec62d0-os: null
