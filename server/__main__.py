from pubmed_triage.server.cli import main

if __name__ == "__main__":
    main()
