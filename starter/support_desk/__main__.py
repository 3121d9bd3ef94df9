from agent_desk.command import main

if __name__ == "__main__":
    main("support_desk.agent")
