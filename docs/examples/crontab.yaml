# Undo for changes to your own crontab. Copy this file and crontab.sh into ~/.doover/registry.d.
rules:
  - id: crontab.table
    match: { command: crontab, flags_none: [-l] }
    effect: destructive
    scope: { flag_args: [-u] }
    resource:
      key: { flag: -u, default: own }
      read: [sh, crontab.sh, read, "{key}"]
      write: [sh, crontab.sh, write, "{key}"]
