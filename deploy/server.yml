# For the containers of compose.yml. docs/reference/configuration.md has every key.
# Agents at once in each worker. The default would count the whole machine's memory for every one of them.
concurrency: 4
