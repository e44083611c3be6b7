# Tagwell's settings. docs/settings.md lists them all, with their defaults.
format: 1

# kafka:
#   servers: 127.0.0.1:9092

# collector:
#   sites: [news.example]

# streams:
#   registration_fields: [company_size]

tasks:
  topics:
    stream: pages
    template: "{title}\n{text}"
    taxonomy: taxonomies/topics.yaml
    multi_label: true
  sector:
    stream: companies
    template: "{name}\n{industry}\n{tags}\n{description}"
    taxonomy: taxonomies/sector.yaml
  job_title:
    stream: registrations
    template: "{job_title}"
    taxonomy: taxonomies/job_title.yaml
  seniority:
    stream: registrations
    template: "{job_title}"
    taxonomy: taxonomies/seniority.yaml
    matcher: phrases
  country:
    stream: registrations
    template: "{country}"
    taxonomy: taxonomies/country.yaml
    matcher: country
  attendee_type:
    stream: registrations
    template: "{attendee_type}"
    taxonomy: taxonomies/attendee_type.yaml
  intent:
    stream: registrations
    template: "{message}"
    taxonomy: taxonomies/intent.yaml
