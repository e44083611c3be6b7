"""The profile stage, which keeps what each visitor has read and said of themselves."""
