# The one definition of Tagwell's Kafka topics. A topic's name is the `kafka.prefix` setting
# followed by the name here. The embedded runtime applies the same retention and compaction.
#
#   role            input: written by producers. output: read by consumers. internal: Tagwell's own.
#   retention_days  absent for a compacted topic, which keeps the last message of each key for ever.
#   max_mib         the size limit of a message.
#   packed          a Kafka message has a line for each of several messages, and no key of its own.
#   schema          the name and version of the JSON Schema in docs/schemas/STREAM.json.
format: 1

templates:
  # The limit is above the largest record, so that an oversized one becomes a dead letter.
  input: &input {role: input, partitions: 6, key: any, retention_days: 14, max_mib: 20}
  output: &output {role: output, partitions: 6, retention_days: 14, max_mib: 4}
  table: &table {role: output, partitions: 6, compacted: true, max_mib: 4}
  # A stage's input and its state must have the same number of partitions, for good.
  stage: &stage {role: internal, partitions: 6, retention_days: 14, max_mib: 4}
  state: &state {role: internal, partitions: 6, key: state key, compacted: true, max_mib: 4}

topics:
  pages: {<<: *input, schema: page/1}
  page-views: {<<: *input, schema: page-view/1}
  interactions: {<<: *input, schema: interaction/1}
  registrations: {<<: *input, schema: registration/1}
  companies: {<<: *input, schema: company/1}
  labels: {<<: *input, schema: label/1, partitions: 1}

  pages.enriched: {<<: *table, key: canonical URL, schema: page.enriched/1}
  companies.enriched: {<<: *table, key: company id, schema: company.enriched/1}
  registrations.enriched: {<<: *output, key: registration key, schema: registration.enriched/1}
  page-views.enriched: {<<: *output, key: visitor, schema: page-view.enriched/1}
  interactions.enriched: {<<: *output, key: visitor, schema: interaction.enriched/1}
  events.topics: {<<: *output, key: record key, schema: topic.event/1}
  events.entities: {<<: *output, key: record key, schema: entity.event/1}
  events.drift: {<<: *output, key: task, schema: drift.event/1, partitions: 1, retention_days: 90}
  events.surges: {<<: *output, key: account, schema: surge.event/1, partitions: 1, retention_days: 90}
  events.audience: {<<: *output, key: person id, schema: audience.event/1, partitions: 1}
  profiles: {<<: *table, key: visitor, schema: profile/1}
  people: {<<: *table, key: person id, schema: person/1}
  training-examples: {<<: *table, key: event id, schema: training-example/1, partitions: 1}
  # Base64 makes the largest input a third larger.
  dead-letters: {<<: *output, key: event id, schema: dead-letter/1, partitions: 1, max_mib: 28}

  # The HTML that views carry waits here for intake's parser, so that the views themselves don't.
  internal.view-html: {<<: *stage, key: canonical URL, max_mib: 20}
  internal.pages: {<<: *stage, key: canonical URL}
  internal.pages.state: *state
  internal.companies: {<<: *stage, key: company id}
  internal.companies.state: *state
  internal.registrations: {<<: *stage, key: registration key}
  internal.registrations.state: *state
  internal.page-views: {<<: *stage, key: canonical URL, packed: true}
  internal.page-views.state: *state
  internal.profiles: {<<: *stage, key: visitor, packed: true}
  internal.profiles.state: *state
  # Any identifier may join any other, so one partition holds them all.
  internal.people: {<<: *stage, key: hash of identifiers, partitions: 1, packed: true}
  internal.people.state: {<<: *state, partitions: 1}
  internal.contacts: {<<: *state, key: person id, partitions: 1}
  internal.erased: {<<: *state, key: hash of a registration key, partitions: 1}
  internal.forgotten: {<<: *stage, key: hash of an identifier, partitions: 1, retention_days: 30}
  internal.account-links: {<<: *state, key: hashes of a domain and a name, partitions: 1}
  # The reads of visitors who refused analytics, for as long as trends look back.
  internal.anonymous-reads: {<<: *stage, key: canonical URL, partitions: 1, retention_days: 110}
  internal.drift: {<<: *stage, key: constant, partitions: 1}
  internal.drift.state: {<<: *state, partitions: 1}
  internal.sweeps: {<<: *state, key: partition, partitions: 1}
  internal.replayed: {<<: *stage, key: dead letter id, partitions: 1, retention_days: 30}
  internal.positions: {<<: *state, key: input stream and partition, partitions: 1}
  internal.losses: {<<: *stage, key: stream and position, partitions: 1, retention_days: 30}
  internal.destinations: {<<: *state, key: destination and stream, partitions: 1}
  internal.store: {<<: *state, key: random, partitions: 1}
