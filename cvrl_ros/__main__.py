from cvrl_ros.cli.main import main

main()
