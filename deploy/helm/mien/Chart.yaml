apiVersion: v2
name: mien
description: Facial expression recognition in video, on a Redis and a bucket of your own
version: 0.3.0
appVersion: 0.3.0
# For the `sleep` hook.
kubeVersion: ">=1.30.0-0"
