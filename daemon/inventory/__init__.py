"""The devices at home, what each usually talks to, and the names of servers."""
