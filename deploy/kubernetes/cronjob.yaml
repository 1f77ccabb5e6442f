# The volume holds cutline.toml, the input files and the store. The optional secret "cutline"
# holds any variables that the settings read.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: cutline
spec:
  schedule: "0 2 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 79200
  jobTemplate:
    spec:
      # Exit 1 can mean one refused file, which the next night retries anyway.
      backoffLimit: 0
      # A run reports and ends itself after run_timeout_minutes, 6 hours by default. Keep this above.
      activeDeadlineSeconds: 25200
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            fsGroup: 10001
          containers:
            - name: cutline
              image: cutline:0.2.0  # built from deploy/Dockerfile and pushed to your registry
              args: [run]
              envFrom:
                - secretRef: {name: cutline, optional: true}
              resources:
                requests: {cpu: "1", memory: 1Gi}
                limits: {memory: 3Gi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: data, mountPath: /data}
          volumes:
            - name: data
              persistentVolumeClaim: {claimName: cutline}
