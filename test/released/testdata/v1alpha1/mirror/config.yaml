{apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1, kind: WindowsBootstrapConfig, metadata: {name: win}, spec: {network: {plugin: flannel}}}
