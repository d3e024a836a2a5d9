- accept: application/json
  answer:
    contentType: application/json
    sha256: fbce94185cbb0a714409e64828f0e82ee3a02738488374dcd5d91c98953f9067
    status: 200
  method: GET
  path: /version
- accept: application/vnd.kubernetes.protobuf
  answer:
    contentType: application/vnd.kubernetes.protobuf
    sha256: 489a4bf79b8cdbd84a34992556db5148131ae88d3491952a4970f64a7e45bbfa
    status: 200
  method: GET
  path: /api/v1/nodes/till
- accept: application/vnd.kubernetes.protobuf
  answer:
    contentType: application/vnd.kubernetes.protobuf
    sha256: 880b2f0f585286af2f1f24f55bd23d0351d614c9e7162f8d3220366392bc87d1
    status: 200
  method: GET
  path: /api/v1/pods?fieldSelector=spec.nodeName%3Dtill
- accept: application/json
  answer:
    contentType: application/json
    sha256: ee6e0cda2b9842251b40cac9d29a57eb34d453ffff47d26af65cbc1571dce17e
    status: 200
  method: GET
  path: /api/v1/services?labelSelector=component%3Dapiserver
- accept: application/vnd.kubernetes.protobuf
  answer:
    contentType: application/vnd.kubernetes.protobuf
    sha256: 9b6774c5dbc32bb39120d73494b7bb7b55334081164d65182fd867062c3fb9e6
    status: 200
  method: GET
  path: /api/v1/namespaces/till/secrets?fieldSelector=metadata.name%3Dlogin
- accept: application/vnd.kubernetes.protobuf
  answer:
    contentType: application/vnd.kubernetes.protobuf
    sha256: cec29da8f5fbf2b65c7fb8e1f92c0a96e6ed2b12e97c8fc0fd7578f96a7eadcc
    status: 200
  method: GET
  path: /api/v1/namespaces/till/secrets/login
- accept: application/json
  answer:
    contentType: application/json
    sha256: 42b32e2733e1b8d7ad42fff998f94ebb33bd499bfe0e597bc40ba69f89dac994
    status: 200
  method: GET
  path: /api/v1/namespaces/till/configmaps/prices
- accept: application/json
  answer:
    contentType: application/json
    sha256: d7c6a632a9eec90609b6f5c67feec121b336ac2ecd02ce293b4731a05995587a
    status: 404
  method: GET
  path: /api/v1/namespaces/till/configmaps/absent
- accept: application/json
  answer:
    contentType: application/json
    sha256: 583c13077d040afb9131f7ae300cd53a214b7e77332d7e3f83ce98aed12de5d6
    status: 201
  body: '{"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec":
    {"boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": "till", "uid":
    "3bbfbe78-ec4c-4137-946d-ad194e161801"}}}'
  method: POST
  path: /api/v1/namespaces/till/serviceaccounts/default/token
