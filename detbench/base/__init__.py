"""What every stage uses and none owns: errors, wording, options, arrays, parallel work, files."""
