apiVersion: v1
kind: Service
metadata:
  name: webhook-service
  namespace: system
spec:
  selector:
    control-plane: controller-manager
  ports:
    - {port: 443, targetPort: webhook-server}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: selfsigned-issuer
  namespace: system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: serving-cert
  namespace: system
spec:
  secretName: capw-webhook-service-cert
  # Without a subject, a self-signed certificate names no issuer, and cert-manager warns of that.
  subject:
    organizations: [capw]
  dnsNames: [set-by-each-provider]
  issuerRef: {kind: Issuer, name: set-by-each-provider}
