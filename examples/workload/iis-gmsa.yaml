# IIS with Windows authentication, as the gMSA WebApp01. docs/gmsa.md has the steps before and after.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: web
  namespace: shop
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      serviceAccountName: web
      os: {name: windows}
      nodeSelector:
        kubernetes.io/os: windows
        node.kubernetes.io/windows-build: "10.0.20348"
      tolerations:
        - {key: os, operator: Exists, effect: NoSchedule}
      securityContext:
        windowsOptions: {gmsaCredentialSpecName: webapp01}
      containers:
        - name: iis
          image: mcr.microsoft.com/windows/servercore/iis:windowsservercore-ltsc2022
          ports: [{containerPort: 80}]
          # Your own image would do this when it is built. Network Service is the gMSA on the network.
          command:
            - powershell.exe
            - -Command
            - |
              $ErrorActionPreference = 'Stop'
              Install-WindowsFeature Web-Windows-Auth
              Import-Module WebAdministration
              Set-ItemProperty IIS:\AppPools\DefaultAppPool processModel.identityType NetworkService
              $site = @{ PSPath = 'IIS:\'; Location = 'Default Web Site'; Name = 'enabled' }
              Set-WebConfigurationProperty @site -Filter system.webServer/security/authentication/anonymousAuthentication -Value $false
              Set-WebConfigurationProperty @site -Filter system.webServer/security/authentication/windowsAuthentication -Value $true
              C:\ServiceMonitor.exe w3svc
---
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: shop
spec:
  selector: {app: web}
  ports: [{port: 80}]
